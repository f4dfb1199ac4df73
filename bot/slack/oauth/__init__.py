"""Add to Slack: one app in several workspaces."""
