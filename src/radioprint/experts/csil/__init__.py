"""Class-incremental learning by channel separation (Liu et al.). Imports PyTorch."""

from radioprint.experts.csil.consolidation import Fisher, consolidated
from radioprint.experts.csil.growth import GrowthRecipe, grow
from radioprint.experts.csil.heads import Heads

__all__ = ["Fisher", "GrowthRecipe", "Heads", "consolidated", "grow"]
