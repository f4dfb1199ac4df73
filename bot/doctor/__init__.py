"""The checks behind `chat-capsule doctor`. None posts anything."""
