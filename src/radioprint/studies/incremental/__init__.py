"""The CSIL paper's experiment: devices arrive in stages, and no old data is kept."""
