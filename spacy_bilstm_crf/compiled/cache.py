"""A disk cache for compiled functions.

Numba's cache ignores read-only directories, misses changes to callees in other files, and loads corrupt
files. Here a file name includes a hash of every dependency, and the content starts with a CRC-32.
"""

import contextlib
import hashlib
import pickle
import re
import sys
import uuid
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import _nrt_python
from numba.misc.appdirs import user_cache_dir

_RELATIVE_IMPORT = re.compile(rb"^(?:lazy )?from (\.+)([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def get_cache_directories() -> list[Path]:
    """Return the cache search path. New entries are saved in the first writable directory."""
    configured = [Path(numba.config.CACHE_DIR, __package__)] if numba.config.CACHE_DIR else []
    package_cache = Path(__file__).parent / "__pycache__"
    return [*configured, package_cache, Path(user_cache_dir("spacy-bilstm-crf", False))]


@cache
def _scan_source(source_path: Path) -> tuple[bytes, list[Path]]:
    """Return the SHA-256 digest of `source_path` and the files that its relative imports refer to."""
    source, imported = source_path.read_bytes(), []
    for dots, module, names in _RELATIVE_IMPORT.findall(source):
        target = source_path.parents[len(dots) - 1].joinpath(*module.decode().split("."))
        if target.is_dir():
            imported += [target / f"{name}.py" for name in ("__init__", *re.findall(r"\w+", names.decode()))]
        else:
            imported.append(target.with_suffix(".py"))
    return hashlib.sha256(source).digest(), [path for path in imported if path.is_file()]


@cache
def _hash_dependencies(source_path: Path) -> str:
    """Hash `source_path` together with its transitive relative imports."""
    paths = [source_path]
    for path in paths:
        paths += [imported for imported in dict.fromkeys(_scan_source(path)[1]) if imported not in paths]
    return hashlib.sha256(b"".join(_scan_source(path)[0] for path in paths)).hexdigest()[:16]


@cache
def _link_allocator() -> None:
    """Register Numba's runtime symbols. Its full initialization would also start LLVM's code generator."""
    for name, address in _nrt_python.c_helpers.items():
        binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


def _rebuild_result(context: Any, library_state: tuple, descriptor: Any, *other_fields: Any) -> CompileResult:
    """Call `CompileResult._rebuild` without parsing the bitcode, which only compiling a caller requires."""
    name, kind, (object_code, bitcode) = library_state
    # Numba would read these names from the bitcode.
    context.codegen()._engine._defined_symbols |= {
        descriptor.llvm_func_name,
        descriptor.llvm_cpython_wrapper_name,
    }
    library_state = name, kind, (object_code, binding.parse_assembly("").as_bitcode())
    result = CompileResult._rebuild(context, library_state, descriptor, *other_fields)
    result.library._get_module_for_linking = partial(binding.parse_bitcode, bitcode)
    return result


class DiskCache(NullCache):
    """Numba's cache interface for one function, with one file per signature and CPU."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = re.sub(r"[^\w.]", "", f"{function.__module__}.{function.__qualname__}")
        self._source_hash = _hash_dependencies(Path(function.__code__.co_filename))

    def _get_file_name(self, signature: Any, codegen: Any) -> str:
        key = repr((signature, codegen.magic_tuple(), numba.__version__, sys.implementation.cache_tag))
        return f"{self._name}-{self._source_hash}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.bin"

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        """Load the compiled code for `signature`, or return None if no file has a valid checksum."""
        file_name = self._get_file_name(signature, context.codegen())
        for directory in get_cache_directories():
            with contextlib.suppress(OSError):
                data = (directory / file_name).read_bytes()
                if len(data) > 4 and data[:4] == zlib.crc32(data[4:]).to_bytes(4):
                    _link_allocator()
                    return _rebuild_result(context, *pickle.loads(data[4:]))
        return None

    def save_overload(self, signature: Any, result: CompileResult) -> None:
        """Write `result` atomically to the first writable cache directory, if there is one."""
        if result.library.has_dynamic_globals:  # The code embeds addresses that are specific to this process.
            return
        file_name, data = self._get_file_name(signature, result.codegen), serialize.dumps(result._reduce())
        for directory in get_cache_directories():
            temporary_path = directory / f"{uuid.uuid4().hex}.tmp"
            try:
                directory.mkdir(parents=True, exist_ok=True)
                temporary_path.write_bytes(zlib.crc32(data).to_bytes(4) + data)
                temporary_path.replace(directory / file_name)
                if directory.name == "__pycache__":  # Other installations may share the other directories.
                    for cached_path in directory.glob(f"{self._name}-*.bin"):
                        if self._source_hash not in cached_path.name:
                            cached_path.unlink(missing_ok=True)
                return
            except OSError:
                with contextlib.suppress(OSError):
                    temporary_path.unlink()
