"""Tell radio transmitters apart by the flaws of their hardware."""
