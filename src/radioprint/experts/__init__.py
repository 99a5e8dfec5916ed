"""The expert ensemble. Only its training modules import PyTorch."""
