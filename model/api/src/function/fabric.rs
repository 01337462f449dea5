//! libfabric. Its rows name a scenario's parameters, and not the arguments in C.

group!(Fabric {
    Scenarios {
        fi_fabric as FiFabric: Create(Fabric), library(Dgram);
        fi_domain as FiDomain: Create(Domain), library(Dgram), needs [Fabric], also [Progress];
        fi_av_open as FiAvOpen: Create(AddressVector), library(Dgram), needs [Domain];
        fi_cq_open as FiCqOpen: Create(CompletionQueue), library(Dgram),
            needs [Domain], also [ByHand];
        fi_endpoint as FiEndpoint: Create(Endpoint), library(Dgram),
            also [Domain, Directed, Progress, ByHand];
        fi_ep_bind as FiEpBind: Configure, library(Dgram), needs [Endpoint, Fid];
        fi_enable as FiEnable: Configure, library(Dgram), needs [Endpoint];
        fi_av_insert as FiAvInsert: Configure, library(Dgram), needs [AddressVector, Endpoint];
        fi_close as FiClose: Release, library(Dgram), needs [Fid];

        fi_recv as FiRecv: Post, library(Dgram), needs [Endpoint], also [From, Length];
        fi_trecv as FiTrecv: Post, library(Dgram),
            needs [Endpoint], also [From, Tag, Ignore, Length];
        fi_send as FiSend: Post, library(Dgram), needs [Endpoint, To], also [Length];
        fi_tsend as FiTsend: Post, library(Dgram), needs [Endpoint, To], also [Tag, Length];
        fi_cancel as FiCancel: Cancel, library(Dgram), needs [Posted], also [Endpoint];
        fi_cq_read as FiCqRead: Poll, library(Dgram), needs [CompletionQueue];
        fi_cq_sread as FiCqSread: Poll + Blocks, library(Dgram), needs [CompletionQueue];
    }
});
