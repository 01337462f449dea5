//! Events.

group!(Events {
    Scenarios {
        clCreateUserEvent(CONTEXT, CodeOut) -> Pointer
            as CreateUserEvent: Create(UserEvent), slot(84, V1_1);
        clSetUserEventStatus(EVENT, STATUS)
            as SetUserEventStatus: SetUserEventStatus, slot(85, V1_1);
        clRetainEvent(EVENT) as RetainEvent: Retain, slot(43, V1_1);
        clReleaseEvent(EVENT) as ReleaseEvent: Release, slot(44, V1_1);
        clGetEventInfo(EVENT, Query, Room, Answer, SizeOut)
            as GetEventInfo: Query, slot(42, V1_1), also [Until];
        clSetEventCallback(EVENT, STATUS, ON_STATUS, UserData)
            as SetEventCallback: SetEventCallback, slot(81, V1_1);
        clGetEventProfilingInfo(EVENT, END_TIME, Room, OtherAnswer, SizeOut)
            as GetEventProfilingInfo: Profile, slot(45, V1_1);
    }
});
