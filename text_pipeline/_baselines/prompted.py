"""A small instruction model that is shown a few examples (the paper's section 6.3)."""

import copy
from collections.abc import Sequence

import torch

from text_pipeline._core.pretrained import load_pretrained
from text_pipeline._data.sentences import SENTIMENTS
from theory_checks._common.log import progress_lines

# Written for this prompt, by label; no corpus has pairs to spare.
_EXAMPLES = (
    (
        "the room was dirty and the beds were awful .",
        "the room was clean and the beds were great .",
    ),
    ("i would never buy this kettle again .", "i would gladly buy this kettle again ."),
    ("a dull story , badly acted .", "a gripping story , well acted ."),
    ("they ignored us when we came in .", "they welcomed us when we came in ."),
)
_BATCH = 32


class Prompted:
    def __init__(self, name: str, device: torch.device) -> None:
        self._model, self._tokeniser = load_pretrained("AutoModelForCausalLM", name, device)

    @torch.no_grad()
    def transfer(self, sentences: Sequence[str], target: int) -> list[str]:
        """Greedy answers, up to their first line break."""
        prompts = [self._prompt(sentence, target) for sentence in sentences]
        outputs, progress, device = (
            [""] * len(prompts),
            progress_lines("prompting"),
            self._model.device,
        )
        # The examples are read once, not for each sentence.
        first, second = self._prompt("a", target), self._prompt("the", target)
        shared = (
            next(at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b) - 1
        )
        cache = self._model(torch.tensor([first[:shared]], device=device)).past_key_values
        order, stop = (
            sorted(range(len(prompts)), key=lambda row: len(prompts[row])),
            self._tokeniser.eos_token_id,
        )
        for start in range(0, len(order), _BATCH):
            rows = order[start : start + _BATCH]
            width = len(prompts[rows[-1]])
            padded = [
                [*first[:shared], *[-1] * (width - len(prompts[r])), *prompts[r][shared:]]
                for r in rows
            ]
            inputs, past = torch.tensor(padded, device=device), copy.deepcopy(cache)
            past.batch_repeat_interleave(len(rows))
            answers = self._model.generate(
                inputs.clamp(min=0),
                attention_mask=(inputs >= 0).long(),
                past_key_values=past,
                do_sample=False,
                max_new_tokens=width - shared + 4,
                pad_token_id=stop,
            )
            texts = self._tokeniser.batch_decode(answers[:, width:], skip_special_tokens=True)
            for row, text in zip(rows, texts, strict=True):
                outputs[row] = text.strip().partition("\n")[0]
            progress(start / len(order))
        return outputs

    def _prompt(self, sentence: str, target: int) -> list[int]:
        task = (
            f"Rewrite each {SENTIMENTS[1 - target]} sentence so that it is {SENTIMENTS[target]}. "
            "Change as few words as you can. Answer with the sentence alone."
        )
        turns = [("system", task)]
        for pair in _EXAMPLES:
            turns += [("user", pair[1 - target]), ("assistant", pair[target])]
        messages = [{"role": role, "content": text} for role, text in [*turns, ("user", sentence)]]
        return self._tokeniser.apply_chat_template(
            messages, add_generation_prompt=True, return_dict=False
        )
