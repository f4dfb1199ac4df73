"""Everything that knows Slack: its events, markup, cards, Web API and exports."""

SOURCE = "slack"
