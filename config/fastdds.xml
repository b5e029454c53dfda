<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS with room for big clouds: a 64 MiB shared-memory segment, where the default of
     0.5 MiB is smaller than one scan. It takes effect in the process that PUBLISHES the cloud.
     With discovery limited to localhost, use fastdds_localhost.xml instead. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shm</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="pc_enhance" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shm</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
