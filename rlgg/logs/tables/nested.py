SAMPLE_KEYS = {"prompt", "completion", "messages", "turns", "input", "response"}
