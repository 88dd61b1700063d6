"""Compiling helpers only as far as their callers need.

Numba optimises each function and makes its machine code, and then does both again within every
caller. A helper is never run alone, so here it stops at LLVM's IR.
"""

from typing import Any

from llvmlite import binding, ir

from fastiea.kernels.compiler.internals import Compiler, JITCodeLibrary

# Passes for closures and array expressions, neither of which a kernel can have.
_NEEDLESS = {"inline_closure_likes", "make_function_op_code_to_jit_function", "nopython_rewrites"}


class _Unoptimised(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True
        whole = self._get_module_for_linking()
        # Numba writes to a function's environment variable, so that alone must exist in memory.
        stub = self._codegen._create_empty_module(self.name)
        for variable in whole.global_variables:
            if variable.name.startswith("_ZN08NumbaEnv"):
                slot = ir.GlobalVariable(stub, ir.IntType(64), variable.name)
                slot.linkage, slot.initializer = "common", ir.IntType(64)(0)
        self._final_module: Any = binding.parse_assembly(str(stub))
        super()._finalize_final_module()


class HelperCompiler(Compiler):
    """Numba's pipeline, into a library that is only ever linked."""

    def define_pipelines(self) -> Any:
        self.state.library = _Unoptimised(
            self.state.targetctx.codegen(), self.state.func_id.func_qualname
        )
        pipelines = super().define_pipelines()
        for pipeline in pipelines:
            pipeline.passes = [each for each in pipeline.passes if each[0].name() not in _NEEDLESS]
            pipeline.finalize()
        return pipelines
