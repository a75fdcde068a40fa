import pytest


@pytest.fixture
def write(tmp_path):
    def write(content, name="file"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
