<?xml version="1.0" encoding="ISO-8859-1"?>
<modeling><kpoints><varray name="weights"><v> 0.50000000 </v><v> 0.50000000 </v></varray></kpoints><parameters><separator name="electronic"><i name="NELECT"> 2 </i>
<i name="ISMEAR"> 0 </i>
<i name="SIGMA"> 0.05 </i>
<i name="NUPDOWN"> 1 </i>
<i name="LSORBIT"> F </i>
<i name="ISPIN"> 2 </i>
</separator></parameters><calculation><eigenvalues><array><set><set><set><r> 9.0000 1.0 </r>
<r> 11.0000 1.0 </r>
</set><set><r> 9.5000 1.0 </r>
<r> 12.0000 1.0 </r>
</set></set><set><set><r> 9.0000 1.0 </r>
<r> 11.0000 1.0 </r>
</set><set><r> 10.0000 1.0 </r>
<r> 11.0000 1.0 </r>
</set></set></set></array></eigenvalues></calculation><calculation><structure><crystal><i name="volume"> 40.5 </i></crystal></structure><eigenvalues><array><set><set><set><r> 0.0000 1.0 </r>
<r> 2.0000 1.0 </r>
</set><set><r> 0.5000 1.0 </r>
<r> 3.0000 1.0 </r>
</set></set><set><set><r> 0.0000 1.0 </r>
<r> 2.0000 1.0 </r>
</set><set><r> 1.0000 1.0 </r>
<r> 2.0000 1.0 </r>
</set></set></set></array></eigenvalues><dos><i name="efermi"> 0.25 </i></dos><projected><eigenvalues><array><set><set><set><r> 5.0000 1.0 </r>
<r> 7.0000 1.0 </r>
</set><set><r> 5.5000 1.0 </r>
<r> 8.0000 1.0 </r>
</set></set><set><set><r> 5.0000 1.0 </r>
<r> 7.0000 1.0 </r>
</set><set><r> 6.0000 1.0 </r>
<r> 7.0000 1.0 </r>
</set></set></set></array></eigenvalues><array><set></set></array></projected></calculation></modeling>
