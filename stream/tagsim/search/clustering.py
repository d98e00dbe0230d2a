"""One query's results in, their ranked clusters out."""

from collections.abc import Sequence

from tagsim.search.records import Answer, Cluster, Hit, Result


def cluster_results(results: Sequence[Result], query: str = "") -> Answer:
    import numpy as np

    from tagsim.search.keywords import text_tags
    from tagsim_core.search.linkage import topics
    from tagsim_core.search.ranking import query_scores
    from tagsim_core.tagsets import TagSets

    if not results:
        return Answer(query, [], [])
    sets = TagSets.of([text_tags(f"{result.title} {result.text}") for result in results])
    words = np.array(sets.spellings)
    counts = sets.matrix(np.arange(len(words)), len(words))
    asked = np.isin(words, text_tags(query))
    scores = query_scores(counts, asked * 1.0)
    counts, words = counts[:, ~asked], words[~asked]

    def ranked(rows: Sequence[int]) -> list[Hit]:
        hits = [Hit(str(results[row].id), round(float(scores[row]), 4)) for row in rows]
        return sorted(hits, key=lambda hit: -hit.score)

    groups = [group.tolist() for group in topics(counts)]
    clusters = [Cluster(str(words[counts[g].sum(axis=0).argmax()]), ranked(g)) for g in groups]
    return Answer(query, clusters, ranked(sorted(set(range(len(results))).difference(*groups))))
