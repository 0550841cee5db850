"""Records as users give them, and lines of the made-up log of orders."""

LOG = ["[09:00] Ada Ito picked up ORD-1001", "[09:10] ORD-2002 was quoted at $4.50"]
HANDOVER = "[09:30] ORD-1001 was handed to Chen Berg"


def records(examples):
    return [
        {"context": e.query.context, "question": e.query.question.text, "answer": e.answer}
        for e in examples
    ]
