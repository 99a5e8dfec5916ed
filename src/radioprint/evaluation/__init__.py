"""Answers to "can I trust this on my radios?": metrics, evaluation and HTML pages."""
