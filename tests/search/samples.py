"""Result lists whose right answer is known."""

import random

JAGUAR = [
    "jaguar car engine car",
    "jaguar car engine",
    "jaguar jaguar car dealer",
    "jaguar cat jungle",
    "jaguar cats jungle prey",
    "jaguar guitar",
]
JAGUAR_RECORDS = [
    {"id": str(number), "query": "jaguar", "text": text} for number, text in enumerate(JAGUAR, 1)
]
JAGUAR_BY_APRIORI = {
    "query": "jaguar",
    "clusters": [
        {
            "label": "car",
            "documents": [
                {"id": "3", "score": 0.5272},
                {"id": "2", "score": 0.3649},
                {"id": "1", "score": 0.2578},
            ],
        },
        {
            "label": "cat jungle",
            "documents": [{"id": "4", "score": 0.3333}, {"id": "5", "score": 0.2434}],
        },
    ],
    "other": [{"id": "6", "score": 0.3356}],
}


def planted(sizes, everyday_words=0):
    """Texts on one topic for each size, and the ids of each topic."""
    draw = random.Random(0)
    texts, topics = [], []
    for topic, size in enumerate(sizes):
        topics.append({str(len(texts) + number + 1) for number in range(size)})
        for _ in range(size):
            own = [f"t{topic}w{word}" for word in draw.sample(range(6), 5)]
            everyday = [f"w{draw.randrange(300)}" for _ in range(everyday_words)]
            texts.append(" ".join(own * (1 + everyday_words // 100) + everyday))
    return texts, topics


def groups(answer):
    return [{hit.id for hit in cluster.documents} for cluster in answer.clusters]
