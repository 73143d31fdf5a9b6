from astvec.languages.registry import LANGUAGES
from recipes.projects import read_project, read_training_projects


def test_pinned_projects_have_supported_languages():
    assert {project.language for project in read_training_projects()} <= set(LANGUAGES)


def test_project_is_read_without_its_tests(repositories_directory):
    project = read_training_projects()[0]
    assert list(read_project(project, repositories_directory)) == ["library.py"]
