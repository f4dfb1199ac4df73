"""Invented conversations, which `chat-capsule demo` plays."""
