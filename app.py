"""Starts the `chat-capsule` command."""

from chat_capsule.bot.cli import main

if __name__ == "__main__":
    main()
