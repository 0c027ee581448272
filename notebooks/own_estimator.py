# %% [markdown]
# # Your own estimator, and your own data
#
# An estimator has a `name`, and a `fit` that returns something with `encode`. It is given x and u,
# and never the truth. This one takes the leading principal components for content.

# %%
import numpy as np

from identify.estimators import Latents, TrainingSettings
from identify.fit import fit
from identify.score import score_latents
from identify.sweep import Experiment, run_sweep


class Pca:
    name = "pca"

    def fit(self, x, u, *, content_dim, style_dim, seed):
        self.axes = np.linalg.svd(x - x.mean(0), full_matrices=False).Vh[: content_dim + style_dim]
        self.split = content_dim
        return self

    def encode(self, x, u):
        return Latents(*np.hsplit(x @ self.axes.T, [self.split]))


experiment = Experiment(violate="none", samples=2000, test_samples=500)
print(run_sweep(experiment, estimators=[Pca(), "fastica"], seeds=[0], workers=1))

# %% [markdown]
# Any matrix can be fitted. Here content moves all eight columns but two, and style moves three.
# The short training suits so small a problem; leave `training` out for your own.

# %%
rng = np.random.default_rng(0)
c, s = rng.normal(size=(2, 4000, 1))
x = np.hstack([c, np.sin(c), -c, np.tanh(c), c + 0.2 * c**2, c + s, s, np.tanh(s)])

training = TrainingSettings(steps=600, refine_steps=100)
fitted = fit(x, content_dim=1, style_dim=1, training=training)
print(f"reconstruction error: {fitted.reconstruction_error:.3f}", *fitted.warnings, sep="\n")

# %% [markdown]
# A good fit does not show that the split is right. If you know the truth, score it.

# %%
scores = score_latents(c, s, fitted.latents.c, fitted.latents.s)
print(f"R² content {scores['r2_content']:.2f}, style {scores['r2_style']:.2f}")
