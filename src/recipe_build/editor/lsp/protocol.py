"""Refuse the requests that pygls would leave without an answer, for which clients wait forever."""

from typing import Any

from lsprotocol.types import INITIALIZE, SHUTDOWN, ErrorCodes, ResponseError
from pygls.exceptions import JsonRpcException
from pygls.protocol import LanguageServerProtocol


class Protocol(LanguageServerProtocol):
    was_initialized = False
    was_shut_down = False

    def structure_message(self, data: dict[str, Any]) -> Any:
        """pygls calls this for each object in a message, and drops the message if it raises."""
        if not {"jsonrpc", "id", "method"} <= data.keys():
            return super().structure_message(data)
        try:
            self._check_order(data["method"])
            request = super().structure_message(data)
        except JsonRpcException as error:
            self._send_response(data["id"], None, ResponseError(error.code, error.message))
            raise
        self.was_initialized = True
        self.was_shut_down = data["method"] == SHUTDOWN
        return request

    def _check_order(self, method: str) -> None:
        if self.was_shut_down:
            raise JsonRpcException("the server is shut down", ErrorCodes.InvalidRequest)
        if method != INITIALIZE and not self.was_initialized:
            raise JsonRpcException("`initialize` comes first", ErrorCodes.ServerNotInitialized)
