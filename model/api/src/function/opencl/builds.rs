//! Building, compiling and linking.

group!(Builds {
    Scenarios {
        clBuildProgram(PROGRAM, Count, implied(DEVICES), Options, ON_BUILD, UserData)
            as BuildProgram: Build, slot(30, V1_1);
        clCompileProgram(
            PROGRAM, Count, implied(DEVICES), Options, Count, optional(PROGRAMS), Names,
            ON_BUILD, UserData
        ) as CompileProgram: Build + Compiles, slot(98, V1_2);
        clLinkProgram(
            CONTEXT, Count, implied(DEVICES), Options, Count, PROGRAMS, ON_BUILD, UserData, CodeOut
        ) -> Pointer as LinkProgram: Create(Program) + Links, slot(99, V1_2);
        clGetProgramBuildInfo(PROGRAM, implied(DEVICE), Query, Room, Answer, SizeOut)
            as GetProgramBuildInfo: Query, slot(33, V1_1);
    }
});
