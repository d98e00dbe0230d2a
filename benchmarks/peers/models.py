"""The peers' models: each turns a list of JSON records into a list of assignments."""

import msgspec


class Document(msgspec.Struct, gc=False):
    id: str
    tags: tuple[str, ...] = ()
    text: str = ""


class Assignment(msgspec.Struct, gc=False):
    id: str
    cluster: int
    similarity: float
    model: int


decode = msgspec.json.Decoder(Document).decode
encoder = msgspec.json.Encoder()
K, BATCH = 50, 5000


class MiniBatch:
    """Hashed tags and MiniBatchKMeans, which fits each batch and then labels it."""

    def __init__(self, k=K):
        import numpy as np
        from sklearn.cluster import MiniBatchKMeans
        from sklearn.feature_extraction import FeatureHasher

        self.np = np
        self.hasher = FeatureHasher(
            2**16, input_type="string", dtype=np.float32, alternate_sign=False
        )
        self.kmeans = MiniBatchKMeans(
            k, batch_size=BATCH, n_init=1, random_state=0, compute_labels=False
        )

    def __call__(self, records):
        np, documents = self.np, list(map(decode, records))
        matrix = self.hashed(documents)
        labels = self.kmeans.partial_fit(matrix).predict(matrix)
        # The cheapest similarity there is: the mean weight of a document's tags in its centre.
        lengths = np.diff(matrix.indptr)
        rows = np.repeat(np.arange(len(labels)), lengths)
        weights = self.kmeans.cluster_centers_[labels[rows], matrix.indices]
        similarity = (np.bincount(rows, weights, len(labels)) / np.maximum(lengths, 1)).round(4)
        ids = [document.id for document in documents]
        return list(map(Assignment, ids, labels.tolist(), similarity.tolist(), [1] * len(ids)))

    def hashed(self, documents):
        return self.hasher.transform([document.tags for document in documents])


class MiniBatchOnText(MiniBatch):
    def __init__(self):
        from sklearn.feature_extraction.text import HashingVectorizer

        super().__init__()
        self.hasher = HashingVectorizer(
            n_features=2**16, dtype=self.np.float32, alternate_sign=False
        )

    def hashed(self, documents):
        return self.hasher.transform([document.text for document in documents])


class RiverKMeans:
    def __init__(self, k=K):
        from river.cluster import KMeans

        self.kmeans = KMeans(k, seed=0)

    def __call__(self, records):
        return [
            Assignment(d.id, self.kmeans.learn_predict_one(dict.fromkeys(d.tags, 1.0)), 0.0, 1)
            for d in map(decode, records)
        ]


class RiverTextClust:
    """It only learns, which flatters it."""

    def __init__(self):
        from river.cluster import TextClust

        self.model = TextClust(radius=0.8, fading_factor=0.02, real_time_fading=False)

    def __call__(self, records):
        for document in map(decode, records):
            self.model.learn_one(dict.fromkeys(document.tags, 1))
        return []


class PassThrough:
    """The floor: it reads each record's id and writes an assignment, and clusters nothing."""

    class Named(msgspec.Struct, gc=False):
        id: str

    def __call__(self, records):
        named = map(msgspec.json.Decoder(self.Named).decode, records)
        return [Assignment(record.id, 0, 0.0, 1) for record in named]
