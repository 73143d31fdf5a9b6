from random import Random

import pytest

from recipes.datasets import Program
from recipes.obfuscation import OBFUSCATIONS, obfuscate_program

CODE = """\
int main() {
    int total = 0;
    int limit = 1000;
    for (int i = 0; i < limit; i++) {
        total += i;
    }
    puts("the sum is ready");
    return total;
}
"""


@pytest.mark.parametrize("name", OBFUSCATIONS)
def test_obfuscation_changes_code_and_renames_variables(name):
    assert OBFUSCATIONS[name](CODE, Random(0)) != CODE
    program = obfuscate_program(Program(CODE, "c", "", ""), name, Random(0))
    assert "total" not in program.code
