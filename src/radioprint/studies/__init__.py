"""The papers' experiments and baselines. Nothing else in the library depends on them."""

from radioprint.extras import require_training

require_training("a study")
