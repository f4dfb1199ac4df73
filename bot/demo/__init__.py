"""The demo: the real listeners, store and model, with the terminal in place of Slack."""
