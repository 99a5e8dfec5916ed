"""From recordings to measured bursts: screen, cut or search, measure, and locate."""
