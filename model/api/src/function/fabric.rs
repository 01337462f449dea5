//! libfabric. Its rows name a scenario's parameters, and not the arguments in C.

group!(Fabric {
    Scenarios {
        fi_fabric as FiFabric: Create(Fabric), library(Dgram);
        fi_domain as FiDomain: Create(Domain), library(Dgram), needs [Fabric], also [Progress];
        fi_av_open as FiAvOpen: Create(AddressVector), library(Dgram), needs [Domain];
        fi_cq_open as FiCqOpen: Create(CompletionQueue), library(Dgram),
            needs [Domain], also [ByHand];
        fi_cntr_open as FiCntrOpen: Create(Counter), library(Dgram), needs [Domain];
        fi_endpoint as FiEndpoint: Create(Endpoint), library(Dgram),
            also [Domain, Directed, Progress, ByHand, Selective, Counted, OpFlags, InjectSize,
                MinMultiRecv];
        fi_ep_bind as FiEpBind: Configure, library(Dgram), needs [Endpoint, Fid], also [Flags];
        fi_setopt as FiSetopt: Configure, library(Dgram), needs [Endpoint, MinMultiRecv];
        fi_enable as FiEnable: Configure, library(Dgram), needs [Endpoint];
        fi_av_insert as FiAvInsert: Configure, library(Dgram), needs [AddressVector, Endpoint];
        fi_close as FiClose: Release, library(Dgram), needs [Fid];

        fi_recv as FiRecv: Post + Receives, library(Dgram),
            needs [Endpoint], also [From, Length];
        fi_recvv as FiRecvv: Post + Receives, library(Dgram),
            needs [Endpoint], also [From, Length, IovCount];
        fi_recvmsg as FiRecvmsg: Post + Receives, library(Dgram),
            needs [Endpoint], also [From, Length, IovCount, Flags];
        fi_trecv as FiTrecv: Post + Receives + Tagged, library(Dgram),
            needs [Endpoint], also [From, Tag, Ignore, Length];
        fi_trecvv as FiTrecvv: Post + Receives + Tagged, library(Dgram),
            needs [Endpoint], also [From, Tag, Ignore, Length, IovCount];
        fi_trecvmsg as FiTrecvmsg: Post + Receives + Tagged, library(Dgram),
            needs [Endpoint], also [From, Tag, Ignore, Length, IovCount, Flags, Claim, UntilFound];

        fi_send as FiSend: Post + Sends, library(Dgram),
            needs [Endpoint, To], also [Length];
        fi_sendv as FiSendv: Post + Sends, library(Dgram),
            needs [Endpoint, To], also [Length, IovCount];
        fi_sendmsg as FiSendmsg: Post + Sends, library(Dgram),
            needs [Endpoint, To], also [Length, IovCount, Flags, CqData];
        fi_senddata as FiSenddata: Post + Sends, library(Dgram),
            needs [Endpoint, To, CqData], also [Length];
        fi_inject as FiInject: Post + Sends + Injects, library(Dgram),
            needs [Endpoint, To], also [Length];
        fi_injectdata as FiInjectdata: Post + Sends + Injects, library(Dgram),
            needs [Endpoint, To, CqData], also [Length];
        fi_tsend as FiTsend: Post + Sends + Tagged, library(Dgram),
            needs [Endpoint, To], also [Tag, Length];
        fi_tsendv as FiTsendv: Post + Sends + Tagged, library(Dgram),
            needs [Endpoint, To], also [Tag, Length, IovCount];
        fi_tsendmsg as FiTsendmsg: Post + Sends + Tagged, library(Dgram),
            needs [Endpoint, To], also [Tag, Length, IovCount, Flags, CqData];
        fi_tsenddata as FiTsenddata: Post + Sends + Tagged, library(Dgram),
            needs [Endpoint, To, CqData], also [Tag, Length];
        fi_tinject as FiTinject: Post + Sends + Tagged + Injects, library(Dgram),
            needs [Endpoint, To], also [Tag, Length];
        fi_tinjectdata as FiTinjectdata: Post + Sends + Tagged + Injects, library(Dgram),
            needs [Endpoint, To, CqData], also [Tag, Length];

        fi_cancel as FiCancel: Cancel, library(Dgram), needs [Posted], also [Endpoint];
        fi_cq_read as FiCqRead: Poll, library(Dgram), needs [CompletionQueue];
        fi_cq_sread as FiCqSread: Poll + Blocks, library(Dgram), needs [CompletionQueue];
        fi_cntr_read as FiCntrRead: Poll + Counts, library(Dgram), needs [Counter];
        fi_cntr_wait as FiCntrWait: Poll + Blocks, library(Dgram), needs [Counter, Threshold];
    }
});
