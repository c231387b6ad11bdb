"""A model's log density on PyMC's unconstrained scale: as expressions, and as functions."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from priory._base.types import Array, Seed
from priory._base.validation import as_random_state
from priory._distributions.base import as_real
from priory._graph.array import Expression, Source, apply, as_expression
from priory._graph.inputs import Input
from priory._graph.interpret import interpret
from priory._graph.node import Shape, constant
from priory._graph.numpy_rules.arithmetic import identity
from priory._graph.record import walk_records
from priory.pymc._point_functions import (
    LogDensity,
    PointFunc,
    ValueGradFunction,
    flat_gradient,
    flat_hessian,
    point_function,
)
from priory.pymc._registry import Registry
from priory.pymc._starts import initial_values
from priory.pymc._values import (
    Point,
    Settings,
    ValueVariable,
    by_values,
    check_inputs,
    drop_transform,
    free_term,
    free_value,
    values_at,
)
from priory.pymc.exceptions import SamplingError
from priory.pymc.util import makeiter

if TYPE_CHECKING:
    from priory.pymc._variable import Variable


class ModelDensity(Registry):
    """A *point* is a dict with an array for the name of each of `value_vars`.

    The `options` of a method that compiles choose among PyTensor's back ends, and have no effect.
    """

    def __init__(self, name: str, parent: Self | None) -> None:
        super().__init__(name, parent)
        self._values: dict[Variable, ValueVariable] = parent._values if parent else {}

    def _value(self, variable: "Variable") -> ValueVariable:
        if variable not in self._values:
            self._values[variable] = ValueVariable(variable)
        return self._values[variable]

    @property
    def value_vars(self) -> list[ValueVariable]:
        """The inputs of `logp`: each free variable on its unconstrained scale."""
        return list(map(self._value, self.free_RVs))

    @property
    def continuous_value_vars(self) -> list[ValueVariable]:
        """Those of `value_vars` whose variables are continuous."""
        return [self._value(x) for x in self.free_RVs if not x.is_discrete]

    @property
    def discrete_value_vars(self) -> list[ValueVariable]:
        """Those of `value_vars` whose variables are discrete."""
        return [self._value(x) for x in self.free_RVs if x.is_discrete]

    @property
    def unobserved_value_vars(self) -> list[Expression]:
        """`value_vars`, then the transformed variables and the deterministics in terms of them."""
        named = [*(x for x in self.free_RVs if x.scale), *self.deterministics]
        copies = [apply(identity, x) for x in self.replace_rvs_by_values(named)]
        for copy, original in zip(copies, named, strict=True):
            copy.name = original.name
        return [*self.value_vars, *copies]

    @property
    def rvs_to_values(self) -> dict["Variable", Expression]:
        """The value variable of each free variable, and the observations of each other."""
        variables = (x for x in self.named_vars.values() if x.is_random)
        return {x: self._value_or_observations(x) for x in variables}  # type: ignore[misc]

    def _value_or_observations(self, variable: Any) -> Expression:
        return self._value(variable) if variable.observed is None else variable.observed

    @property
    def values_to_rvs(self) -> dict[Expression, "Variable"]:
        """The inverse of `rvs_to_values`."""
        return {value: variable for variable, value in self.rvs_to_values.items()}

    @property
    def rvs_to_transforms(self) -> dict["Variable", Any]:
        """The transform of each variable, or None."""
        today = {x: x.scale.bijection if x.scale else None for x in self.rvs_to_values}
        return Settings(today, drop_transform)

    @property
    def rvs_to_initial_values(self) -> dict["Variable", Any]:
        """The `initval` of each free variable, or None."""
        return Settings({x: x.declaration.initval for x in self.free_RVs}, self.set_initval)

    initial_values = rvs_to_initial_values  # its name in PyMC 4

    def set_initval(self, rv_var: Any, initval: Any) -> None:
        """Change a free variable's `initval`.

        Parameters
        ----------
        rv_var : variable or str
        initval : array_like, tensor, "support_point", "prior" or None
            A value on the variable's own scale, or how to find one.
        """
        variable = self._free_variable(rv_var)
        variable.declaration = variable.declaration._replace(initval=initval)

    def _free_variable(self, key: Any) -> "Variable":
        """Return the free variable that itself, its name or its value variable stands for."""
        variable: Any = self._member(vars(key)["variable"] if type(key) is ValueVariable else key)
        if not variable.is_random or variable.observed is not None:
            raise ValueError(f"{variable.name!r} is not one of the model's free variables")
        return variable

    def _varied(self, vars: Any) -> list[ValueVariable]:
        """Return the value variables that a derivative is taken by."""
        if vars is None:
            return self.continuous_value_vars
        variables = list(map(self._free_variable, makeiter(vars)))
        for variable in variables:
            if variable.is_discrete:
                raise ValueError(f"{variable.label} is discrete, so there is no derivative by it")
        return list(map(self._value, variables))

    def replace_rvs_by_values(self, graphs: Sequence[Any], **options: Any) -> list[Expression]:
        """Return the expressions in terms of `value_vars`, in place of the random variables.

        Parameters
        ----------
        graphs : list of tensor_like
        **options
            They have no effect.

        Returns
        -------
        list of tensors
            Each free variable has become its value variable, passed back through its transform, and
            each observed one its observations.
        """
        new = by_values(self.rvs_to_values)
        return [new(as_expression(x)) for x in graphs]

    def _term(self, part: Any, jacobian: bool) -> Expression:
        if not part.is_random:
            return as_real(part)
        if part.observed is None:
            return free_term(part, self._value(part), jacobian)
        term: Expression = part.log_prob()
        return term

    def _terms(self, vars: Any, jacobian: bool) -> list[Expression]:
        self._update_lengths()
        every = self._factors()
        if vars is not None:
            allowed = set(every)
            owners = self.values_to_rvs
            every = [self._member(owners.get(key, key)) for key in makeiter(vars)]
            for part in every:
                if part not in allowed:
                    raise ValueError(f"{part.name!r} is no random variable or Potential")
        terms = self.replace_rvs_by_values([self._term(part, jacobian) for part in every])
        self._check_values_suffice(dict(zip((str(x.name) for x in every), terms, strict=True)))
        return terms

    def _check_values_suffice(self, named: Mapping[str, Expression]) -> None:
        nodes = {name: x.node for name, x in named.items()}
        check_inputs(nodes, (x.node for x in self.value_vars), named.__getitem__)

    def logp(self, vars: Any = None, jacobian: bool = True, sum: bool = True) -> Any:
        """Return the log density, as an expression of `value_vars`.

        Parameters
        ----------
        vars : variable or list of variables, optional
            The random variables and potentials whose terms count; by default all.
        jacobian : bool
            Whether the density is that of the unconstrained values, and so has the log Jacobians of
            the transforms.
        sum : bool
            Whether to add up all the terms.

        Returns
        -------
        tensor or list of tensors
            A scalar; or, without `sum`, the terms of each of `vars`, one for each event.
        """
        terms = self._terms(vars, jacobian)
        if not sum:
            return terms
        total = as_expression(0.0)
        for term in terms:
            total = total + term.sum()
        return total

    def dlogp(self, vars: Any = None, jacobian: bool = True) -> Expression:
        """Return the gradient of `logp`, as an expression of `value_vars`.

        Parameters
        ----------
        vars : variable or list of variables, optional
            The free variables to differentiate by; by default all the continuous ones.
        jacobian : bool
            Whether the density is that of the unconstrained values, and so has the log Jacobians of
            the transforms.

        Returns
        -------
        tensor of shape (n,)
            The derivatives by each variable's unconstrained entries, flattened and end to end.
        """
        return apply(flat_gradient, self.logp(jacobian=jacobian), self._varied(vars))

    def d2logp(
        self, vars: Any = None, jacobian: bool = True, negate_output: bool = True
    ) -> Expression:
        """Return the Hessian of `logp`, by default with a minus sign, as an expression.

        Parameters
        ----------
        vars : variable or list of variables, optional
            The free variables to differentiate by; by default all the continuous ones.
        jacobian : bool
            Whether the density is that of the unconstrained values, and so has the log Jacobians of
            the transforms.
        negate_output : bool
            Whether to change the sign, which makes it a precision matrix at a mode.

        Returns
        -------
        tensor of shape (n, n)
            Its rows and columns are in the order of `dlogp`.
        """
        cost = self.logp(jacobian=jacobian)
        return apply(flat_hessian, -cost if negate_output else cost, self._varied(vars))

    @property
    def varlogp(self) -> Expression:
        """The free variables' part of `logp`."""
        return as_expression(self.logp(self.free_RVs))

    @property
    def varlogp_nojac(self) -> Expression:
        """The free variables' part of `logp`, without the Jacobians of their transforms."""
        return as_expression(self.logp(self.free_RVs, jacobian=False))

    @property
    def observedlogp(self) -> Expression:
        """The observed variables' part of `logp`."""
        return as_expression(self.logp(self.observed_RVs))

    @property
    def potentiallogp(self) -> Expression:
        """The potentials' part of `logp`."""
        return as_expression(self.logp(self.potentials))

    @property
    def datalogp(self) -> Expression:
        """All of `logp` but the free variables' part."""
        return as_expression(self.logp([*self.observed_RVs, *self.potentials]))

    def compile_logp(
        self, vars: Any = None, jacobian: bool = True, sum: bool = True, **options: Any
    ) -> Any:
        """Return `logp` as a function of a point.

        A point is a dict with an array for the name of each of `value_vars`, as `initial_point`
        returns. The function follows `set_data`.

        Parameters
        ----------
        vars, jacobian, sum
            As for `logp`.
        **options
            With ``point_fn=False`` the function takes an argument for each of `value_vars`, in
            place of a point. The others choose PyMC's compiler, and have no effect.

        Returns
        -------
        callable
            From a point to an array of no axes; or, without `sum`, to a list of arrays.

        Examples
        --------
        >>> import priory.pymc as pm
        >>> with pm.Model() as model:
        ...     _ = pm.Exponential("wait", 1)
        >>> print(model.compile_logp()({"wait_log__": 0.0}))
        -1.0
        """
        cost = self.logp(vars, jacobian, sum)
        values = self.value_vars
        of_point = LogDensity(cost, values, []).value if sum else partial(values_at, cost, values)
        return _in_form(point_function(of_point, values), options)

    def compile_dlogp(self, vars: Any = None, jacobian: bool = True, **options: Any) -> Any:
        """Return `dlogp` as a function of a point.

        Parameters
        ----------
        vars : variable or list of variables, optional
            The free variables to differentiate by; by default all the continuous ones.
        jacobian : bool
            Whether the density is that of the unconstrained values, and so has the log Jacobians of
            the transforms.
        **options
            With ``point_fn=False`` the function takes an argument for each of `value_vars`, in
            place of a point. The others choose PyMC's compiler, and have no effect.

        Returns
        -------
        callable
            From a point to an array of shape (n,).

        Examples
        --------
        >>> import priory.pymc as pm
        >>> with pm.Model() as model:
        ...     _ = pm.Normal("x", shape=2)
        >>> model.compile_dlogp()({"x": [1.0, -2.0]})
        array([-1.,  2.])
        """
        density = LogDensity(self.logp(jacobian=jacobian), self.value_vars, self._varied(vars))
        return _in_form(point_function(density.gradient, self.value_vars), options)

    def compile_d2logp(
        self, vars: Any = None, jacobian: bool = True, negate_output: bool = True, **options: Any
    ) -> Any:
        """Return `d2logp` as a function of a point.

        Where an operation has no second derivative, it takes central differences of the gradient.

        Parameters
        ----------
        vars : variable or list of variables, optional
            The free variables to differentiate by; by default all the continuous ones.
        jacobian : bool
            Whether the density is that of the unconstrained values, and so has the log Jacobians of
            the transforms.
        negate_output : bool
            Whether to change the sign, which makes it a precision matrix at a mode.
        **options
            With ``point_fn=False`` the function takes an argument for each of `value_vars`, in
            place of a point. The others choose PyMC's compiler, and have no effect.

        Returns
        -------
        callable
            From a point to an array of shape (n, n).
        """
        cost = self.logp(jacobian=jacobian)
        density = LogDensity(-cost if negate_output else cost, self.value_vars, self._varied(vars))
        return _in_form(point_function(density.hessian, self.value_vars), options)

    def compile_fn(
        self,
        outs: Any,
        *,
        inputs: Sequence[Expression] | None = None,
        mode: Any = None,
        point_fn: bool = True,
        **options: Any,
    ) -> Any:
        """Return a function that computes expressions. It draws any random variable among them.

        Parameters
        ----------
        outs : tensor or list of tensors
        inputs : list of tensors, optional
            By default, the value variables and other inputs that `outs` use.
        mode : optional
            It has no effect.
        point_fn : bool
            Whether the function takes a dict of the inputs by name, and not an argument for each.
        **options
            Those of `pm.compile`, such as `random_seed`. Unused inputs are allowed by default.

        Returns
        -------
        callable
            It returns an array, or a list with one for each of `outs`.
        """
        from priory.pymc.pytensorf import compile

        if inputs is None:
            used = walk_records(map(as_expression, makeiter(outs)))
            inputs = [x for x in used if isinstance(x, ValueVariable | Input)]
            if not point_fn and len(inputs) > 1:
                raise ValueError("with point_fn=False, pass inputs= to give the arguments' order")
        options.setdefault("on_unused_input", "ignore")
        function = compile(inputs, outs, **options)
        return PointFunc(function, inputs) if point_fn else function

    def logp_dlogp_function(
        self,
        grad_vars: Any = None,
        tempered: bool = False,
        initial_point: Point | None = None,
        ravel_inputs: bool | None = None,
        *,
        compute_grads: bool = True,
        **options: Any,
    ) -> ValueGradFunction:
        """Return a function from one flat vector to `logp` and its gradient.

        Parameters
        ----------
        grad_vars : list of variables, optional
            Those whose unconstrained entries make the vector; by default the continuous ones.
        tempered : bool
            Whether the likelihood has a power, which starts at 1 and which the function's
            `set_weights` changes.
        initial_point : dict, optional
            The values of the other variables; by default the model's initial point.
        ravel_inputs : bool, optional
            It has no effect: the function takes a flat vector and a list of arrays alike.
        compute_grads : bool
            Whether the function returns the gradient as well as the value.
        **options
            They choose PyMC's compiler, and have no effect.

        Returns
        -------
        ValueGradFunction
        """
        weight = Source(constant(1.0)) if tempered else None
        cost = self.logp() if weight is None else self.varlogp + weight * self.datalogp
        density = LogDensity(cost, self.value_vars, self._varied(grad_vars))
        function = ValueGradFunction(density, weight, compute_grads)
        function.set_extra_values(self.initial_point(0) if initial_point is None else initial_point)
        return function

    def _given_starts(self, initvals: Mapping[Any, Any] | None) -> dict[str, Any]:
        """Return initial values by the names of their free variables, on the user's scale."""
        if not isinstance(initvals, Mapping | None):
            raise TypeError(f"initial values must be a dict, got {type(initvals).__name__}")
        free = {variable.name: variable for variable in self.free_RVs}
        transformed = {variable.value_name: variable for variable in self.free_RVs}
        derived = {x.name for x in self.deterministics}
        given: dict[str, Any] = {}
        for key, value in (initvals or {}).items():
            name = getattr(key, "name", key)
            name = name if name in self.named_vars else self.name_for(name)
            if name in free:
                given[name] = value
            elif name in transformed and (scale := transformed[name].scale):
                start = value if isinstance(value, str | None) else scale.from_free(value)
                given.setdefault(str(transformed[name].name), start)
            elif name not in derived:
                raise ValueError(
                    f"there is an initial value for {name!r}, which is no free variable"
                )
        return given

    def _initial_values(self, initvals: Mapping[Any, Any] | None, rng: Any) -> list[Array]:
        """Return what the target's vector holds for each free variable at the start."""
        self._update_lengths()
        return initial_values(self.free_RVs, self._given_starts(initvals), as_random_state(rng))

    def _initial_point(
        self, initvals: Mapping[Any, Any] | None, rng: Any, transformed: bool = True
    ) -> dict[str, Array]:
        starts = self._initial_values(initvals, rng)
        leaves = {x.key: start for x, start in zip(self.free_RVs, starts, strict=True)}
        wanted = [free_value(x) if transformed else x for x in self.free_RVs]
        named: Sequence[Expression] = self.value_vars if transformed else self.free_RVs
        arrays = interpret([x.node for x in wanted], leaves)
        return {str(x.name): np.array(array) for x, array in zip(named, arrays, strict=True)}

    def initial_point(self, random_seed: Seed = None) -> dict[str, Array]:
        """Return the point at which each variable has its `initval`, or else its support point.

        Parameters
        ----------
        random_seed : int or Generator, optional
            For the variables that have ``initval="prior"``.

        Returns
        -------
        dict of str to ndarray
            An entry for each of `value_vars`, and so on the unconstrained scale.

        Examples
        --------
        >>> import priory.pymc as pm
        >>> with pm.Model() as model:
        ...     _ = pm.Normal("mu", 3, 1), pm.HalfNormal("sigma", initval=1)
        >>> model.initial_point()
        {'mu': array(3.), 'sigma_log__': array(0.)}
        """
        return self._initial_point(None, random_seed)

    def eval_rv_shapes(self) -> dict[str, Shape]:
        """Return the shape of each free variable, and of its value variable.

        Returns
        -------
        dict of str to tuple of int
            A transformed variable is there under both of its names.
        """
        self._update_lengths()
        return {str(x.name): x.node.shape for rv in self.free_RVs for x in (self._value(rv), rv)}

    def point_logps(
        self, point: Point | None = None, round_vals: int = 2, **options: Any
    ) -> dict[str, np.float64]:
        """Return each variable's and each potential's part of `logp` at a point.

        Parameters
        ----------
        point : dict, optional
            By default the initial point.
        round_vals : int
            The decimal places to keep.
        **options
            They choose PyMC's compiler, and have no effect.

        Returns
        -------
        dict of str to float
        """
        totals = [term.sum() for term in self.logp(sum=False)]
        found = values_at(totals, self.value_vars, self.initial_point() if point is None else point)
        names = (str(x.name) for x in self._factors())
        return {name: np.float64(x.round(round_vals)) for name, x in zip(names, found, strict=True)}

    def check_start_vals(self, start: Point | Sequence[Point], **options: Any) -> None:
        """Check that the log density is finite where sampling is to start.

        Parameters
        ----------
        start : dict or list of dict
            A point, or one for each chain.
        **options
            They choose PyMC's compiler, and have no effect.

        Raises
        ------
        SamplingError
            If a term is not finite. The message says which.
        KeyError
            If a point's names are not those of `value_vars`.
        """
        names = [x.name for x in self.value_vars]
        for point in [start] if isinstance(start, Mapping) else start:
            if strangers := [name for name in point if name not in names]:
                raise KeyError(f"the start has {strangers}, and the model's values are {names}")
            parts = self.point_logps(point)
            if faults := {name: float(x) for name, x in parts.items() if not np.isfinite(x)}:
                raise SamplingError(
                    f"Initial evaluation of the model failed: the log density has the terms "
                    f"{faults} at {dict(point)}; model.debug() shows why"
                )


def _in_form(function: PointFunc, options: Mapping[str, Any]) -> Any:
    return function if options.get("point_fn", True) else function.f
