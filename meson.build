project(
  'priory',
  'c', 'cython',
  version: '0.1.0',
  meson_version: '>=1.5',
  default_options: ['buildtype=release', 'c_std=gnu11'],
)

py = import('python').find_installation(pure: false)
cc = meson.get_compiler('c')
if cc.get_id() == 'msvc'
  error('The kernels use the vector types of GCC and Clang. On Windows, set CC=clang-cl.')
endif

add_project_arguments('-D_USE_MATH_DEFINES', language: 'c')  # M_PI, on Windows

subdir('src/priory/_core')

caches = []
foreach package : [
  '.', '_base', '_estimators', '_estimators/families', '_estimators/tables', '_inference', '_models',
  '_distributions', '_graph', '_graph/lower', '_graph/numpy_rules', '_graph/ops', '_graph/rewrite',
  'plot', 'pymc', 'pymc/distributions', 'reference',
]
  caches += package / '__pycache__'
endforeach
install_subdir(
  'src/priory',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_directories: ['_core'] + caches,
)
