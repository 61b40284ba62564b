import shutil

from deixis.index import tables
from deixis.index.former_ids import write_former_ids
from deixis.model.bundle.manifest import MANIFEST, Bundle, write_manifest


def test_the_ids_that_a_model_loses_stay_in_it_and_in_the_next(tiny, tiny_linker, load_tiny, tmp_path):
    earlier, band = Bundle.open(tiny / "bundle"), tiny_linker.entity("Q2")
    for name in ("without", "next"):
        folder = shutil.copytree(tiny / "bundle", tmp_path / name)
        entities = tables.read_table(folder / tables.ENTITIES)
        columns = {name: entities[name] for name in entities.column_names}
        columns |= {name: 0 * entities[name].to_numpy() for name in ("qid", "page_id")}
        tables.write_table(columns, folder / tables.ENTITIES, "title")
        write_former_ids(earlier.files, folder)
        (folder / MANIFEST).unlink()
        write_manifest(folder, earlier.manifest)
        linker, earlier = load_tiny(folder), Bundle.open(folder)
        assert linker.entity(band.title) == band
        assert [linker.entity(one).title for one in ("Q2", band.page_id)] == [band.title] * 2
        assert linker.entity("Q987654") is None
