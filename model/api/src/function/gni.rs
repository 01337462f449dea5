//! The datagrams of libfabric's GNI provider. Its rows name a scenario's parameters, and not the
//! arguments in C.

group!(Gni {
    Scenarios {
        _gnix_cm_nic_alloc as NicAlloc: Create(Nic), library(Gni), also [Service, Node, Progress];
        _gnix_cm_nic_free as NicFree: Release, library(Gni), needs [Nic];
        fi_getname as NicName: Configure + Counts, library(Gni), needs [Nic];

        _gnix_dgram_alloc as DgramAlloc: Create(Datagram), library(Gni), needs [Nic, Pool];
        _gnix_dgram_free as DgramFree: Release, library(Gni), needs [Datagram];
        _gnix_dgram_pack_buf as DgramPack: Configure + Counts, library(Gni),
            needs [Datagram, Side, Data], also [Length];
        _gnix_dgram_unpack_buf as DgramUnpack: Post + Counts, library(Gni),
            needs [Datagram, Side, Length];
        _gnix_dgram_rewind_buf as DgramRewind: Configure, library(Gni), needs [Datagram, Side];
        _gnix_dgram_wc_post as WildcardPost: Post, library(Gni), needs [Datagram];
        _gnix_dgram_bnd_post as BoundPost: Post, library(Gni), needs [Datagram, To], also [Timeout];
        GNI_EpPostDataCancel as PostCancel: Cancel, library(Gni), needs [Datagram];
        _gnix_dgram_poll as DgramPoll: Poll, library(Gni), needs [Nic], also [Blocking];

        _gnix_cm_nic_progress as NicProgress: Poll, library(Gni), needs [Nic], also [Awaiting];
        _gnix_cm_nic_enable as NicEnable: Configure, library(Gni), needs [Nic];
        _gnix_cm_nic_send as NicSend: Post, library(Gni), needs [Nic, To, Data], also [Length];
        _gnix_vc_connect as VcConnect: Post, library(Gni), needs [Nic, To];
    }
});
