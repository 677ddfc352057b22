"""Trains, saves and loads a model of one weight, under TensorFlow's names. Runs on Python 2.7."""

# ruff: noqa: UP004, B905, PTH123


class _Lazy(object):
    """A node of a graph, which a session evaluates by reading its value."""

    def __init__(self, compute):
        self.compute = compute

    value = property(lambda self: self.compute())

    def numpy(self):
        return self.value


_variables = []


class Variable(object):
    def __init__(self, initial):
        self.initial = self.value = initial
        _variables.append(self)


def global_variables_initializer():
    return _Lazy(lambda: [setattr(each, "value", each.initial) for each in _variables])


def multiply(scalar, column):
    return _Lazy(lambda: [[scalar.value * x] for (x,) in column.value])


def squared_difference(a, b):
    return _Lazy(lambda: [[(x - y) ** 2] for (x,), (y,) in zip(a.value, b.value)])


def reduce_mean(column):
    return _Lazy(lambda: sum(x for (x,) in column.value) / len(column.value))


def _descend(weight, loss, rate):
    """The difference between two points is the exact slope of a parabola."""
    here = weight.value
    weight.value = here + 1
    above = loss.value
    weight.value = here - 1
    weight.value = here - rate * (above - loss.value) / 2


def _write(weight, path):
    with open(path, "w") as file:
        file.write(repr(weight.value))
    return path


def _read(weight, path):
    with open(path) as file:
        weight.value = float(file.read())


class train(object):
    class GradientDescentOptimizer(object):
        def __init__(self, rate):
            self.rate = rate

        def minimize(self, loss):
            return _Lazy(lambda: _descend(_variables[-1], loss, self.rate))

    class Saver(object):
        def save(self, session, path):
            return _write(_variables[-1], path)

        def restore(self, session, path):
            _read(_variables[-1], path)


class _Model(object):
    def __init__(self, layers=()):
        self.weight = Variable(0.0)
        self.signatures = {"serving_default": lambda x: {"output": multiply(self.weight, x)}}

    def compile(self, optimizer, loss):
        self.rate = {"sgd": 0.01}[optimizer]

    def fit(self, inputs, targets, epochs, verbose):
        predictions = multiply(self.weight, _Lazy(lambda: inputs))
        loss = reduce_mean(squared_difference(predictions, _Lazy(lambda: targets)))
        for _ in range(epochs):
            _descend(self.weight, loss, self.rate)

    def predict(self, inputs, verbose):
        return multiply(self.weight, _Lazy(lambda: inputs)).value

    def save(self, path):
        _write(self.weight, path)

    export = save

    @classmethod
    def load(cls, path):
        model = cls()
        _read(model.weight, path)
        return model


class keras(object):
    class layers(object):
        @staticmethod
        def Dense(units, **options):
            return units

    class models(object):
        Sequential, load_model = _Model, _Model.load


class saved_model(object):
    load = _Model.load
