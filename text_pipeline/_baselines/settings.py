"""Which pretrained models an experiment uses, and for how long it trains them."""

from dataclasses import dataclass

from text_pipeline._models.matte_edit.settings import EditSettings
from theory_checks._common.options import option, validate_options


@dataclass(frozen=True, kw_only=True)
class PretrainedSettings:
    backbone: str = option(EditSettings.backbone, "of matte-edit and the swapper")
    edit_steps: int = option(EditSettings.steps, "matte-edit's training steps", low=1)
    vae_encoder: str = option("distilbert/distilbert-base-uncased", "of optimus-style")
    vae_decoder: str = option("distilbert/distilgpt2", "of optimus-style, and both ends of gpt2-ft")
    vae_steps: int = option(300, "training steps of these two, of 24 sentences each", low=1)
    chat_model: str = option("HuggingFaceTB/SmolLM2-360M-Instruct", "of prompted")

    def __post_init__(self) -> None:
        validate_options(self)
