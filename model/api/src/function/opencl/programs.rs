//! Programs.

group!(Programs {
    Scenarios {
        clCreateProgramWithSource(CONTEXT, ONE, Sources, Sizes, CodeOut) -> Pointer
            as CreateProgramWithSource: Create(Program), slot(26, V1_1), also [Broken];
        clRetainProgram(PROGRAM) as RetainProgram: Retain, slot(28, V1_1);
        clReleaseProgram(PROGRAM) as ReleaseProgram: Release, slot(29, V1_1);
        clGetProgramInfo(PROGRAM, Query, Room, Answer, SizeOut)
            as GetProgramInfo: Query, slot(32, V1_1);
        clSetProgramReleaseCallback(PROGRAM, ON_DELETION, UserData)
            as SetProgramReleaseCallback: SetDestructor, slot(144, V2_2);
    }
    Programs {
        clCreateProgramWithBinary(CONTEXT, Count, optional(DEVICES), Sizes, Other, Other, CodeOut)
            -> Pointer as CreateProgramWithBinary: Create(Program), slot(27, V1_1);
        clCreateProgramWithBuiltInKernels(CONTEXT, Count, optional(DEVICES), Name, CodeOut)
            -> Pointer as CreateProgramWithBuiltInKernels: Create(Program), slot(97, V1_2);
        clCreateProgramWithDefinedBuiltInKernelsEXP(
            CONTEXT, Count, optional(DEVICES), Size, Other, Names, Other, Other, CodeOut
        ) -> Pointer as CreateProgramWithDefinedBuiltInKernelsExp: Create(Program),
            extension("cl_exp_defined_builtin_kernels");
        clCreateProgramWithIL(CONTEXT, Other, Size, CodeOut) -> Pointer
            as CreateProgramWithIl: Create(Program), slot(138, V2_1);
        clCreateProgramWithILKHR(CONTEXT, Other, Size, CodeOut) -> Pointer
            as CreateProgramWithIlKhr: Create(Program), extension("cl_khr_il_program");
        clSetProgramSpecializationConstant(PROGRAM, OtherQuery, Size, Other)
            as SetProgramSpecializationConstant: Use, slot(145, V2_2);

        clGetDeviceFunctionPointerINTEL(DEVICE, PROGRAM, Name, Other)
            as GetDeviceFunctionPointerIntel: Use, INTEL_RUNTIME;
        clGetDeviceGlobalVariablePointerINTEL(DEVICE, PROGRAM, Name, SizeOut, Other)
            as GetDeviceGlobalVariablePointerIntel: Use, INTEL_RUNTIME;
        clEnqueueReadGlobalVariableINTEL(
            QUEUE, PROGRAM, Name, Blocking, Size, Offset, writes(Host), Count, AFTER, EventOut
        ) as EnqueueReadGlobalVariableIntel: Enqueue, INTEL_RUNTIME;
        clEnqueueWriteGlobalVariableINTEL(
            QUEUE, PROGRAM, Name, Blocking, Size, Offset, reads(Host), Count, AFTER, EventOut
        ) as EnqueueWriteGlobalVariableIntel: Enqueue, INTEL_RUNTIME;
    }
});
