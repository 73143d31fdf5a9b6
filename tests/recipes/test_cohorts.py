from recipes.cohorts import (
    generate_cohorts,
    leak_solution,
    read_conplag_cohorts,
    read_irplag_task,
    split_irplag_task,
)
from recipes.obfuscation import OBFUSCATIONS
from tests.support.submissions import write_irplag_directory


def test_conplag_components_alternate_between_splits(data_directory):
    [valid] = read_conplag_cohorts(data_directory, "valid")
    [test] = read_conplag_cohorts(data_directory, "test")
    assert list(valid.pair_labels.values()) == ["copy", "honest", "honest", "honest", "honest"]
    assert not {program.code for program in valid.programs} & {
        program.code for program in test.programs
    }


def test_synthetic_cohort_has_a_copy_of_every_fifth_program(data_directory):
    [cohort] = generate_cohorts(data_directory, "valid", 1)
    assert [min(group) for group in cohort.list_copy_groups()] == [0, 5]
    assert set(cohort.pair_labels.values()) <= {"honest", *OBFUSCATIONS}


def test_each_irplag_copy_is_in_one_cohort_with_all_independent_programs(tmp_path):
    task = read_irplag_task(write_irplag_directory(tmp_path), 2)
    assert list(task.pair_labels.values()) == ["honest"] * 2 + ["L1", "L2"]
    cohorts = list(split_irplag_task(task))
    assert all(cohort.programs[:3] == task.programs[:3] for cohort in cohorts)
    labels = [label for cohort in cohorts for label in cohort.pair_labels.values()]
    assert sorted(label for label in labels if label != "honest") == ["L1", "L2"]


def test_leaked_solution_is_copied_by_two_thirds_of_the_cohort(data_directory):
    [cohort] = generate_cohorts(data_directory, "valid", 1)
    assert leak_solution(cohort).list_copy_groups() == [{0, *range(6, 18)}]
