//! Platforms and devices.

group!(Devices {
    Scenarios {
        clGetPlatformIDs(Room, Products, CountOut)
            as GetPlatformIDs: Discover(Platform) + Several, slot(0, V1_1);
        clGetPlatformInfo(PLATFORM, Query, Room, Answer, SizeOut)
            as GetPlatformInfo: Query, slot(1, V1_1);
        clGetDeviceIDs(implied(PLATFORM), ANY_DEVICE, Room, Products, CountOut)
            as GetDeviceIDs: Discover(RootDevice) + Several, slot(2, V1_1), also [Index];
        clGetDeviceInfo(DEVICE, Query, Room, Answer, SizeOut)
            as GetDeviceInfo: Query, slot(3, V1_2);
        clCreateSubDevices(DEVICE, Partition, Room, Products, CountOut)
            as CreateSubDevices: Create(SubDevice) + Several, slot(93, V1_2);
        clRetainDevice(DEVICE) as RetainDevice: Retain, slot(94, V1_2);
        clReleaseDevice(DEVICE) as ReleaseDevice: Release, slot(95, V1_2);
    }
    Programs {
        clCreateSubDevicesEXT(DEVICE, Partition, Room, Products, CountOut)
            as CreateSubDevicesExt: Create(SubDevice) + Several, slot(89, V1_1);
        clRetainDeviceEXT(DEVICE) as RetainDeviceExt: Retain, slot(90, V1_1);
        clReleaseDeviceEXT(DEVICE) as ReleaseDeviceExt: Release, slot(91, V1_1);
        clGetDeviceAndHostTimer(DEVICE, Other, Other)
            as GetDeviceAndHostTimer: Use, slot(140, V2_1);
        clGetHostTimer(DEVICE, Other) as GetHostTimer: Use, slot(141, V2_1);
        clUnloadPlatformCompiler(PLATFORM) as UnloadPlatformCompiler: Use, slot(100, V1_2);
        clGetExtensionFunctionAddress(Name) -> Function
            as GetExtensionFunctionAddress: Use, slot(65, V1_1);
        clGetExtensionFunctionAddressForPlatform(PLATFORM, Name) -> Function
            as GetExtensionFunctionAddressForPlatform: Use, slot(107, V1_2);
    }
});
