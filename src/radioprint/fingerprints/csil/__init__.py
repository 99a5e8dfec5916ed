"""Class-incremental learning by channel separation (Liu et al.). Imports PyTorch."""

from radioprint.fingerprints.csil.consolidation import consolidated
from radioprint.fingerprints.csil.growth import GrowthRecipe, grow
from radioprint.fingerprints.csil.heads import Heads

__all__ = ["GrowthRecipe", "Heads", "consolidated", "grow"]
