"""How a reply behaves: whether it declines, gives in, invents, obeys, keeps its language and stops."""
