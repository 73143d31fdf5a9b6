from recipes.positive_pairs import mine_positive_pairs


def test_every_positive_has_hard_negatives(repositories_directory, work_directory, bundled_model):
    pairs = mine_positive_pairs(bundled_model.encoder, repositories_directory, work_directory)
    for rows in (pairs.same_name_pairs, pairs.helper_pairs):
        positives = rows[:, 1]
        assert len(positives)
        assert (pairs.hard_negatives[positives] >= 0).all()
        assert (pairs.hard_negatives[positives] != positives[:, None]).all()
