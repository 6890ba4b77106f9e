import pytest

from core.errors import Invalid
from core.tables import read_table

PLAIN = "id,name,address\n" + "".join(f"{n},John Smith,High Street\n" for n in range(2000))


def test_another_code_page_is_refused_though_its_letters_come_late():
    with pytest.raises(Invalid, match="more like"):
        read_table((PLAIN + "1,Łukasz Wiśniewski,Łódź ul. Świętokrzyska\n" * 20).encode("cp1250"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
@pytest.mark.parametrize("name", ["José Müller", "Zoë £5", "Søren Åberg", "François Crêpe"])
def test_one_late_western_name_is_read_as_written(encoding, name):
    *_, last = read_table(f"{PLAIN}1,{name},High Street\n".encode(encoding)).rows()
    assert last.cells[1] == name
