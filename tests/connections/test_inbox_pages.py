import io
from urllib.parse import urlencode

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from connections import inbox
from console.errors import RefusedError
from console.models import Definition

pytestmark = pytest.mark.django_db
CSV = b"entity,amount\nE1,10\n"


@pytest.fixture
def upload(admin_client):
    def send(path, content=CSV, **options):
        query = urlencode({"path": path, "size": len(content), **options})
        return admin_client.post(f"/inbox/upload/?{query}", content, content_type="application/octet-stream")

    return send


def everything(home):
    return {str(path.relative_to(home.inbox)): path.read_bytes() for path in home.inbox.rglob("*") if path.is_file()}


def test_an_upload_lands_in_its_folder_and_downloads_unchanged(admin_client, upload, home):
    assert upload("2026/März [final] #1.csv").status_code == 200
    assert everything(home) == {"2026/März [final] #1.csv": CSV}
    response = admin_client.get("/inbox/download/", {"path": "2026/März [final] #1.csv"})
    assert response.getvalue() == CSV
    assert response["Content-Disposition"].startswith("attachment")


@pytest.mark.parametrize("again", ["gl/jan.csv", "GL/Jan.CSV"])
def test_a_file_is_replaced_only_when_asked_whatever_the_letter_case(upload, home, again):
    upload("gl/jan.csv")
    assert upload(again, b"new").status_code == 409
    assert everything(home) == {"gl/jan.csv": CSV}
    assert upload(again, b"new", replace="true").status_code == 200
    assert everything(home) == {"gl/jan.csv": b"new"}


def test_an_upload_is_hidden_until_whole_and_yields_to_a_file_that_came_meanwhile(home):
    class Slow(io.BytesIO):
        def read(self, size):
            if not self.tell():
                assert not list(inbox.files())
                (home.inbox / "jan.csv").write_bytes(b"first")
            return super().read(size)

    with pytest.raises(inbox.ExistsError):
        inbox.store("jan.csv", Slow(CSV), len(CSV), replace=False)
    assert everything(home) == {"jan.csv": b"first"}


def test_an_upload_that_is_cut_short_leaves_the_old_file(upload, home):
    upload("jan.csv")
    with pytest.raises(RefusedError, match="cut short"):
        inbox.store("jan.csv", io.BytesIO(b"half"), 8, replace=True)
    assert everything(home) == {"jan.csv": CSV}


def test_a_file_over_the_limit_is_refused_before_it_is_sent(admin_client):
    response = admin_client.get("/inbox/upload/", {"path": "big.csv", "size": inbox.MAX_UPLOAD_BYTES + 1})
    assert "at most 5 GB" in response.json()["problem"]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("../up.csv", "not a path inside"),
        (".hidden.csv", "starts with a dot"),
        ("a*.csv", "holds"),
        ("line\nbreak.csv", "control character"),
        ("é" * 128, "255 bytes"),
        ("a/" * 11 + "f.csv", "nested"),
        ("gl", "is a folder"),
        ("gl/jan.csv/x.csv", "is a file"),
    ],
)
def test_a_bad_path_is_refused_with_its_cause(upload, home, path, cause):
    upload("gl/jan.csv")
    assert cause in upload(path).json()["problem"]
    assert everything(home) == {"gl/jan.csv": CSV}


def test_links_do_not_lead_out_of_the_inbox(admin_client, upload, home, tmp_path):
    (tmp_path / "outside.csv").write_bytes(CSV)
    (home.inbox / "folder").symlink_to(tmp_path)
    (home.inbox / "link.csv").symlink_to(tmp_path / "outside.csv")
    assert "leads out" in upload("folder/new.csv").json()["problem"]
    assert not list(inbox.files())
    for path in ("link.csv", "folder/outside.csv", str(tmp_path / "outside.csv")):
        assert admin_client.get("/inbox/download/", {"path": path}).status_code == 404
    assert [path.name for path in tmp_path.iterdir()] == ["outside.csv"]


def test_deleting_names_the_integrations_that_read_the_file(admin_client, upload, home):
    upload("gl/jan.csv")
    for name, files in {"by pattern": "GL/*.csv", "elsewhere": "*.csv"}.items():
        Definition.objects.create(kind="integration", name=name, body={"source": {"files": files}})
    question = admin_client.get("/inbox/delete/?path=gl/jan.csv").text
    assert "by pattern" in question
    assert "elsewhere" not in question
    assert admin_client.post("/inbox/delete/?path=gl/*.csv").status_code == 404
    admin_client.post("/inbox/delete/?path=gl/jan.csv")
    assert everything(home) == {}


def test_the_list_searches_and_pages(admin_client, home, django_assert_num_queries):
    for number in range(60):
        (home.inbox / f"f{number:02}.csv").write_bytes(CSV)
    with django_assert_num_queries(2):
        page = admin_client.get("/inbox/?sort=path&page=2").text
    assert "f59.csv" in page
    assert "f49.csv" not in page
    assert admin_client.get("/inbox/?q=F1").context["table"].paginator.count == 10


def test_names_and_cells_with_markup_stay_text(admin_client, upload):
    name = '<img src=x>".csv'
    upload(name, b"<img src=h>,b\n<img src=c>,1\n")
    for view in ("", "delete/", "file/"):
        page = admin_client.get(f"/inbox/{view}", {"path": name}).text
        assert "&lt;img src=x&gt;&quot;.csv" in page
        assert "<img src=x" not in page
    assert "&lt;img src=h&gt;" in page
    assert "&lt;img src=c&gt;" in page


def test_many_files_come_in_one_request_and_each_gets_its_own_answer(admin_client, upload, home):
    upload("gl/old.csv")
    paths = ["gl/new.csv", "GL/NEW.csv", "gl/old.csv", "../up.csv", "gl/last.csv"]
    sent = {"path": paths, "file": [SimpleUploadedFile("file", path.encode()) for path in paths]}
    answers = admin_client.post("/inbox/upload/", sent).json()["files"]
    assert [each["status"] for each in answers] == [200, 409, 409, 400, 200]
    assert everything(home) == {"gl/old.csv": CSV, "gl/new.csv": b"gl/new.csv", "gl/last.csv": b"gl/last.csv"}


def test_a_folder_of_like_files_is_offered_as_a_pattern(admin_client, upload):
    for path in ("in/a.xml", "in/b.XML", "in/c.csv", "x.csv", "y.csv", "batches/a.csv", "batches/b.csv"):
        upload(path)
    page = admin_client.get("/inbox/", {"q": "in/*.xml"})
    assert (page.context["patterns"], page.context["table"].paginator.count) == ([("in/*.xml", 2, [])], 2)
    offered = admin_client.post("/inbox/choices/?patterns").json()["choices"][0]
    assert offered == {"value": "in/*.xml", "text": "in/*.xml (2 files)"}
    assert 'value="in"' in admin_client.get("/integrations/add/", {"file": "in/*.xml"}).text


def test_a_broken_files_page_shows_its_lines(admin_client, upload):
    upload("cut.xml", b"<Invoice>\r\n<ID>1</I")
    assert "<li>&lt;ID&gt;1&lt;/I</li>" in admin_client.get("/inbox/file/", {"path": "cut.xml"}).text
