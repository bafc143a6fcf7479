"""scikit-learn's metadata routing. The requests are stored as plain data."""

from collections.abc import Mapping
from typing import Any, Self

from .arrays import InputError

_UNCHANGED = "$UNCHANGED$"  # The value of sklearn.utils.metadata_routing.UNCHANGED.

Request = bool | str | None


class SampleWeightRouting:
    """A mixin for an estimator whose `fit` and `score` take `sample_weight`."""

    _weight_requests: Mapping[str, Request] = {}  # By method name. Replaced, never mutated.

    def set_fit_request(self, *, sample_weight: Request = _UNCHANGED) -> Self:
        """Set whether a meta-estimator routes `sample_weight` to `fit`, and return self.

        True requests it, False declines it, None makes passing it an error, and a string requests
        it under that alias. It needs `sklearn.set_config(enable_metadata_routing=True)`.
        """
        return self._set_request("fit", sample_weight)

    def set_score_request(self, *, sample_weight: Request = _UNCHANGED) -> Self:
        """Set whether `sample_weight` is routed to `score`, as in `set_fit_request`."""
        return self._set_request("score", sample_weight)

    def get_metadata_routing(self) -> Any:
        """Return the requests as a scikit-learn MetadataRequest."""
        from sklearn.utils import metadata_routing

        routing = metadata_routing.MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "score"):
            request = metadata_routing.MethodMetadataRequest(
                owner=routing.owner, method=method, requests={"sample_weight": None}
            )
            if method in self._weight_requests:
                request.add_request(param="sample_weight", alias=self._weight_requests[method])
            elif hasattr(request, "add_auto_request"):  # Since scikit-learn 1.10.
                request.add_auto_request("sample_weight")
            setattr(routing, method, request)
        return routing

    def _set_request(self, method: str, request: Request) -> Self:
        if request == _UNCHANGED:
            return self
        if not (isinstance(request, bool | None) or str(request).isidentifier()):
            raise InputError(
                f"set_{method}_request: sample_weight must be True, False, None or an identifier, "
                f"not {request!r}"
            )
        self._weight_requests = {**self._weight_requests, method: request}
        return self
