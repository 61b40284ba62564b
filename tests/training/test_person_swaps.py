from dataclasses import replace

from deixis.training.data.corpora import BY_NAME
from deixis.training.data.examples import NIL, Example, Role, Segment, as_labels
from deixis.training.data.person_swaps import swap_people
from deixis.training.data.synthetic import PERSON, EntityPool

FAMOUS = [Segment(f"Given{row} Family{row}", Role.NAME, row, PERSON) for row in range(100)]
LABELS = as_labels([(0, 3, Role.NAME, NIL, PERSON), (9, 14, Role.NAME, 500, 2)])
EXAMPLE = Example(BY_NAME["everyday"], "tune", 2, "Ivo left Balan.", LABELS)


def swapped(example):
    return list(swap_people([example], EntityPool({"Person": FAMOUS}), 0))


def test_a_private_person_gives_way_to_two_famous_ones_and_a_made_up_one():
    copies = swapped(EXAMPLE)
    assert {(copy.corpus.name, copy.split, copy.fold) for copy in copies} == {("contrasts-en", "tune", 2)}
    people, towns = zip(*([one for one in copy.segments() if one.role] for copy in copies), strict=True)
    assert [person in FAMOUS for person in people] == [True, True, False]
    assert people[2].entity == NIL
    assert set(towns) == {Segment("Balan", Role.NAME, 500, 2)}


def test_dev_text_and_news_are_not_copied():
    assert swapped(replace(EXAMPLE, split="dev")) == swapped(replace(EXAMPLE, corpus=BY_NAME["aida"])) == []
