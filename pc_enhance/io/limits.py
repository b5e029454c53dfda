"""The size limit of one cloud's file or message."""

from pc_enhance.errors import CloudError

MAX_FILE_BYTES = 512 * 2**20


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise CloudError(f"larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
