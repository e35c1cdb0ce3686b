<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS: enough shared memory for a few whole clouds. It changes nothing about the network. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_clouds</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_clouds" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_clouds</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
