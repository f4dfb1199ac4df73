"""Who is a customer, what is a conversation, and when to alert and close. Plain functions."""
