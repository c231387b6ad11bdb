project(
  'priory',
  'c',
  version: '0.1.0',
  meson_version: '>=1.5',
  default_options: ['buildtype=release', 'c_std=gnu11'],
)

py = import('python').find_installation(pure: false)
cc = meson.get_compiler('c')
cython = find_program('cython', native: true)
if cc.get_id() == 'msvc'
  error('The kernels use the vector types of GCC and Clang. On Windows, set CC=clang-cl.')
endif

add_project_arguments('-D_USE_MATH_DEFINES', language: 'c')  # M_PI, on Windows

subdir('src/priory/_core')

caches = run_command(
  py, '-c', '''
import pathlib, sys
root = pathlib.Path(sys.argv[1])
for package in root.rglob("__init__.py"):
    print(package.relative_to(root).with_name("__pycache__").as_posix())
''', meson.project_source_root() / 'src' / 'priory',
  check: true,
).stdout().split()
install_subdir(
  'src/priory',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_directories: ['_core'] + caches,
)
