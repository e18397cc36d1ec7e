<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
 <object type="Machine" gp_index="1" os_index="0" allowed_cpuset="0xf" allowed_nodeset="0x3" cpuset="0xf" complete_cpuset="0xf" nodeset="0x3" complete_nodeset="0x3">
  <info name="Description" value="Invented. Two packages of two cores, with Ethernet on the first and the fabric's NIC on the second."/>
  <object type="Package" gp_index="2" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1">
   <object type="NUMANode" gp_index="3" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1"/>
   <object type="Core" gp_index="4" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1">
    <object type="PU" gp_index="5" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
   </object>
   <object type="Core" gp_index="6" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1">
    <object type="PU" gp_index="7" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1"/>
   </object>
   <object type="Bridge" gp_index="8" bridge_type="0-1" depth="0" bridge_pci="0000:[18-18]">
    <object type="PCIDev" gp_index="9" pci_busid="0000:18:00.0" pci_type="0200 [8086:1521] [0000:0000] 00">
     <object type="OSDev" gp_index="10" name="eth0" osdev_type="2"/>
    </object>
   </object>
  </object>
  <object type="Package" gp_index="11" os_index="1" cpuset="0xc" complete_cpuset="0xc" nodeset="0x2" complete_nodeset="0x2">
   <object type="NUMANode" gp_index="12" os_index="1" cpuset="0xc" complete_cpuset="0xc" nodeset="0x2" complete_nodeset="0x2"/>
   <object type="Core" gp_index="13" os_index="2" cpuset="0x4" complete_cpuset="0x4" nodeset="0x2" complete_nodeset="0x2">
    <object type="PU" gp_index="14" os_index="2" cpuset="0x4" complete_cpuset="0x4" nodeset="0x2" complete_nodeset="0x2"/>
   </object>
   <object type="Core" gp_index="15" os_index="3" cpuset="0x8" complete_cpuset="0x8" nodeset="0x2" complete_nodeset="0x2">
    <object type="PU" gp_index="16" os_index="3" cpuset="0x8" complete_cpuset="0x8" nodeset="0x2" complete_nodeset="0x2"/>
   </object>
   <object type="Bridge" gp_index="17" bridge_type="0-1" depth="0" bridge_pci="0000:[d8-d8]">
    <object type="PCIDev" gp_index="18" pci_busid="0000:d8:00.0" pci_type="0207 [15b3:101b] [0000:0000] 00">
     <object type="OSDev" gp_index="19" name="mlx5_0" osdev_type="3"/>
    </object>
   </object>
  </object>
 </object>
</topology>
