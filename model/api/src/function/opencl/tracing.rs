//! The hooks by which Intel's runtime shows a program its own calls. They touch no object.

group!(Tracing {
    Programs {
        clCreateTracingHandleINTEL(DEVICE, Other, Other, Other)
            as CreateTracingHandleIntel: Use, INTEL_RUNTIME;
        clDestroyTracingHandleINTEL(Other) as DestroyTracingHandleIntel: Use, INTEL_RUNTIME;
        clSetTracingPointINTEL(Other, Flags, Flags) as SetTracingPointIntel: Use, INTEL_RUNTIME;
        clEnableTracingINTEL(Other) as EnableTracingIntel: Use, INTEL_RUNTIME;
        clDisableTracingINTEL(Other) as DisableTracingIntel: Use, INTEL_RUNTIME;
        clGetTracingStateINTEL(Other, Other) as GetTracingStateIntel: Use, INTEL_RUNTIME;
    }
});
