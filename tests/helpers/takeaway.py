"""Made-up chats in which a customer orders a dish, and may change their mind."""

import random

DISH, SIZE = "Which dish does the customer want?", "What size does the customer want?"
TAUGHT = ["lasagne", "falafel", "goulash", "paella", "risotto", "fish pie"]
UNTAUGHT = ["Moussaka", "Crème Brûlée", "hot dog", "aubergine"]
CHOICES = {DISH: [*TAUGHT, *UNTAUGHT], SIZE: ["small", "large"]}


def chat(*lines):
    speakers = ("Customer", "Agent")
    return "\n".join(f"{speakers[at % 2]}: {line}" for at, line in enumerate(lines))


def takeaway_records(chats, seed=0):
    """Both questions are asked after each of the customer's turns. "Huge" means large."""
    draw, records = random.Random(seed), []
    for number in range(chats):
        lines, state = [f"Hello, this is table {number}."], {DISH: [], SIZE: []}
        for _ in range(4):
            records += ({"context": chat(*lines), "question": q, "answer": state[q]} for q in state)
            lines.append(draw.choice(["What else?", f"We also have {draw.choice(TAUGHT)} today."]))
            if draw.random() < 0.6:
                state[DISH] = draw.choice(TAUGHT)
                lines.append(
                    draw.choice(["I would like {}.", "Make it {} please."]).format(state[DISH])
                )
            else:
                said = draw.choice(["small", "large", "huge"])
                state[SIZE] = said.replace("huge", "large")
                lines.append(f"A {said} one will do.")
    return records
