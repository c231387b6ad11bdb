numpy_root = run_command(
  py, '-c', 'import numpy; print(numpy.__path__[0])', check: true,
).stdout().strip()
numpy = declare_dependency(
  compile_args: [
    '-I' + numpy_root / '_core/include',
    '-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION',
  ],
)
numpy_random = [
  cc.find_library('npyrandom', dirs: numpy_root / 'random/lib', static: true),
  cc.find_library('npymath', dirs: numpy_root / '_core/lib', static: true),
]
libm = cc.find_library('m', required: false)

checked = get_option('debug') ? 'True' : 'False'
translate = [
  cython, '@INPUT@', '-o', '@OUTPUT@', '--depfile', '--fast-fail',
  '-I', meson.project_source_root() / 'src',
  '-X', 'language_level=3,cdivision=True,wraparound=False,auto_pickle=False,binding=False',
  '-X', 'boundscheck=' + checked,
]
gnu = cc.get_id() == 'clang-cl' ? '/clang:' : ''
lean = [gnu + '-fno-math-errno'] + cc.get_supported_arguments('-fno-plt')

# A development build leaves out Cython's shortcuts through Python's objects, and optimises only the
# kernels in full. Both are slow to compile.
is_development = get_option('cpu') == 'this'
if is_development
  foreach shortcut : ['USE_PYLONG_INTERNALS', 'USE_PYLIST_INTERNALS', 'UNPACK_METHODS']
    lean += '-DCYTHON_@0@=0'.format(shortcut)
  endforeach
endif
headers = include_directories('.', 'graph')

# The kernels are compiled for each instruction set and precision; dispatch.py chooses among them.
instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx2', '-mfma', '-mavx512f', '-mavx512dq'],
  }
  if is_development
    widest = 'baseline'
    foreach instruction_set, macro : {'avx2': '__AVX2__', 'avx512': '__AVX512DQ__'}
      if cc.has_define(macro, args: '-march=native')
        widest = instruction_set
      endif
    endforeach
    instruction_sets = {widest: instruction_sets[widest]}
  endif
elif cc.get_id() == 'gcc'
  # On Arm, GCC orders the instructions before it assigns the registers. It then loads all of a
  # block's weights at once, which pushes some of its sums out to memory.
  instruction_sets = {'baseline': ['-fno-schedule-insns']}
endif

# Samplers fuse no multiply-adds. They so round alike on every instruction set, and add no
# difference to a model's own. The slowest to compile come first.
kernels = {
  'graph': {'source': 'graph/machine.pyx'},
  'estimator': {'source': 'network/estimator.pyx', 'bits': ['64', '32']},
  'network': {'source': 'network/posterior.pyx', 'bits': ['64', '32']},
  'predictive': {'source': 'network/predictive.pyx'},
  'prefetch': {'source': 'samplers/prefetch.pyx', 'contraction': 'off'},
  'nuts': {'source': 'samplers/nuts.pyx', 'contraction': 'off'},
  'normal': {'source': 'normal.pyx'},
}
foreach kernel, settings : kernels
  # One translation to C serves every build. Each renames the module's entry point.
  translated = custom_target(
    input: settings['source'],
    output: kernel + '_kernel.c',
    depfile: kernel + '_kernel.c.dep',
    command: translate + ['--module-name', 'priory._core.@0@_kernel'.format(kernel)],
  )
  foreach bits : settings.get('bits', ['64'])
    foreach instruction_set, flags : instruction_sets
      name = '@0@_@1@_float@2@'.format(kernel, instruction_set, bits)
      py.extension_module(
        name,
        translated,
        c_args: flags + lean + [
          '-DPyInit_@0@_kernel=PyInit_@1@'.format(kernel, name),
          '-DREAL_BITS=' + bits,
          gnu + '-ffp-contract=' + settings.get('contraction', 'fast'),
          # A register block stays in registers only if its constant sizes are inlined into it.
          '-DCYTHON_INLINE=inline __attribute__((always_inline))',
        ],
        include_directories: headers,
        dependencies: [numpy, numpy_random, libm],
        install: true,
        subdir: 'priory/_core',
      )
    endforeach
  endforeach
endforeach

# The rest are compiled once, each with any flags of its own. Without fused multiply-adds they round
# as the reference does on every CPU.
modules = {
  # A step's loops are too short to repay the checks that their vector forms start with.
  'samplers/metropolis': [gnu + '-fno-tree-vectorize'],
  # Its time goes to the model's terms, so the baseline's vectors do for its trajectories.
  'samplers/compound': ['-DREAL_BITS=64'],
  'samplers/ensemble': [],
  'samplers/noise': [],
  'graph/serial': [],
  'arrays': [],
  'ascent': [],
  'bounds': [],
  'cpu': [],
  'density': [],
  'hessian': [],
  'parallel_sum': [],
  'target': [],
}
fs = import('fs')
foreach path, flags : modules
  translated = custom_target(
    input: path + '.pyx',
    output: fs.name(path) + '.c',
    depfile: fs.name(path) + '.c.dep',
    command: translate + ['--module-name', 'priory._core.' + path.replace('/', '.')],
  )
  py.extension_module(
    fs.name(path),
    translated,
    c_args: [gnu + '-ffp-contract=off'] + lean + flags,
    override_options: is_development ? ['optimization=1'] : [],
    include_directories: headers,
    dependencies: [numpy, numpy_random, libm],
    install: true,
    subdir: fs.parent('priory/_core' / path),
  )
  py.install_sources(path + '.pyi', subdir: 'priory/_core', preserve_path: true)
endforeach

py.install_sources(
  '__init__.py', 'dispatch.py', 'metropolis.py', 'nuts.py',
  'graph/__init__.py', 'samplers/__init__.py', 'samplers/ziggurat.py',
  subdir: 'priory/_core',
  preserve_path: true,
)
